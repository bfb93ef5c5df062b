site_name: pymc_copula_pc
site_description: Bayesian copula modelling in PyMC
theme: readthedocs
use_directory_urls: false
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - Tasks:
      - joint.md
      - families.md
      - priors.md
      - evidence.md
      - plots.md
      - many-variables.md
      - junction-trees.md
      - vines.md
      - add-a-family.md
  - Reference:
      - api.md
      - coming-from.md
      - maths.md
      - paper-study.md
      - limits.md
      - speed.md
      - architecture.md
markdown_extensions:
  - pymdownx.arithmatex:
      generic: true
  - pymdownx.superfences
extra_javascript:
  - https://cdn.jsdelivr.net/npm/mathjax@3/es5/tex-mml-chtml.js
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options:
              warnings: false
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
