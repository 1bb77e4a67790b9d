site_name: tinygrad_xg
strict: true
use_directory_urls: false # The site then opens from the disk, with no server.
hooks: [docs/hooks.py]
extra_css: [site.css]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The pages ask nothing of the network.
  features: [content.code.copy, navigation.footer, navigation.tabs]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom # site.css has the colours.
      accent: custom
      toggle: { icon: material/weather-night, name: Switch to the dark theme }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: { icon: material/weather-sunny, name: Switch to the light theme }

plugins:
  - search:
      separator: '[\s\u200b\-(),=，。、；：（）]+|\.(?!\d)'

markdown_extensions:
  - attr_list
  - pymdownx.arithmatex: # docs/hooks.py turns what this finds into MathML.
      generic: true
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 2

# docs/hooks.py makes the navigation from the tables in docs/index.md.
