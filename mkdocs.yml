site_name: distopt
site_dir: build/site
strict: true
use_directory_urls: false
exclude_docs: |
  /site/*.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /repository/

theme:
  name: readthedocs
  highlightjs: false  # It would come from another host.
extra_css: [site/site.css]
hooks: [docs/site/links.py]

markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight: {noclasses: true}
  - toc:
      permalink: true
      # The anchors of a repository page.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/site/docstrings.py]
            docstring_style: null
            heading_level: 3
            filters: ["!^_"]
            members_order: source
            separate_signature: true
            show_overloads: false
            line_length: 100
            merge_init_into_class: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - Tutorials:
      - Solubility: tutorial-solubility.md
      - A membrane tube: tutorial-membrane.md
      - From Optuna: tutorial-optuna.md
      - Many tables: tutorial-batch.md
  - How to:
      - howto-new-data.md
      - howto-deploy.md
      - howto-time-limit.md
  - Tables and models:
      - command-line.md
      - files.md
      - tables.md
      - effort.md
      - scale.md
      - evaluation.md
      - predicting.md
      - optimizing.md
      - report.md
      - models.md
      - families.md
      - run-folder.md
  - Python and clusters:
      - python.md
      - searching.md
      - spaces.md
      - workers.md
      - clusters.md
      - api.md
  - Background:
      - glossary.md
      - algorithms.md
      - accuracy.md
      - benchmarks.md
      - architecture.md
      - extending.md
