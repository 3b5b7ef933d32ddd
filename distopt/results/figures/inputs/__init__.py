"""How the prediction moves with the inputs."""
