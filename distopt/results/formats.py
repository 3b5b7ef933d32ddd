"""The formats and resolutions that figures are saved in."""

FORMATS = ("png", "svg", "pdf", "tiff", "jpg")
USUAL_FORMATS = ("png", "svg")
DPI, LEAST_DPI, MOST_DPI = 200, 50, 1200
