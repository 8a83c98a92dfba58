site_name: eckity_like
site_description: Evolutionary computation in three lines, by subclassing, or as a scikit-learn estimator
use_directory_urls: false  # so that the pages also open from disk

# The hooks lay the site out like the repository, so one link serves both. Paths here start at the repository's root.
hooks: [docs/site/layout.py]
watch: [README.md, CONTRIBUTING.md, CHANGELOG.md, examples, tutorials, eckity_like]
extra_css: [docs/site/style.css]

nav:
  - Start:
      - Home: README.md
      - docs/concepts.md
      - Running: docs/running.md
      - docs/long-runs.md
      - docs/porting.md
      - docs/benchmarks.md
      - CHANGELOG.md
      - LICENSE
  - Genomes:
      - docs/vectors.md
      - docs/mixed-variables.md
      - docs/trees.md
      - docs/cgp.md
      - docs/grammars.md
      - docs/multi-tree.md
  - Algorithms:
      - docs/choosing.md
      - docs/selection.md
      - docs/evolution-strategies.md
      - docs/swarms.md
      - docs/multi-objective.md
      - docs/coevolution.md
      - docs/islands.md
      - docs/diversity.md
  - Problems:
      - docs/combinatorial.md
      - docs/routing.md
      - docs/problems.md
      - docs/constraints.md
  - Machine learning:
      - docs/scikit-learn.md
      - docs/symbolic-regression.md
      - docs/boosting.md
      - docs/classifiers.md
      - docs/symbolic-classification.md
      - docs/geometric-classifier.md
      - docs/features.md
      - docs/ensembles.md
      - docs/model-search.md
      - docs/feature-selection.md
  - Images:
      - docs/image-features.md
      - docs/image-classifier.md
      - docs/textures.md
      - docs/image-primitives.md
  - Neural networks:
      - docs/policies.md
      - docs/torch-modules.md
      - docs/networks.md
      - docs/robustness.md
  - Reports:
      - docs/recording.md
      - docs/plots.md
      - docs/experiments.md
  - Extending:
      - docs/components.md
      - CONTRIBUTING.md
  # A folder stands for every page in it.
  - Tutorials: tutorials/
  - Examples: examples/
  - API: api/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # nothing loads from another host
  icon:
    logo: material/dna
  features: [navigation.tabs, navigation.tabs.sticky, navigation.footer, content.code.copy, toc.follow, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Switch to dark colours}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Switch to light colours}

markdown_extensions:
  - attr_list
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      custom_templates: docs/site/templates
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            merge_init_into_class: true
            separate_signature: true
            line_length: 88
            show_root_heading: true
            show_root_full_path: false
            show_symbol_type_heading: true
            show_bases: false
            show_labels: false
            show_source: false
            show_attribute_values: false
            group_by_category: false
