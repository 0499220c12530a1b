project:
  type: website
  output-dir: _docs
  resources: [search.js, tables.js, tutorials/*.csv]

format:
  html:
    # This theme and MathML are the choices that load nothing from the network.
    theme: [default, styles.scss]
    html-math-method: mathml
    # Quotes and dashes stay as typed, and a picture's text is its alt text, as on GitHub.
    from: markdown-smart-implicit_figures
    include-after-body:
      text: <script src="/search.js"></script><script src="/tables.js"></script>
    highlight-style: a11y
    toc: true
    code-copy: hover
    code-overflow: wrap
    grid:
      sidebar-width: 270px
      body-width: 940px
      margin-width: 200px

website:
  title: sparse_ard
  page-navigation: true
  search: false # Quarto's needs a server, so search.js takes its place
  sidebar:
    style: docked
    contents:
      - text: Home
        href: index.ipynb
      - section: Tutorials
        contents: tutorials/*.ipynb
      - section: Guide
        contents:
          - guide/methods.ipynb
          - guide/explorers.ipynb
          - guide/command.ipynb
          - guide/notes.ipynb
          - guide/names.ipynb
          - guide/limits.ipynb
          - guide/benchmarks.ipynb
      - api.md
      - section: How it works
        contents:
          - section: Common
            href: common/index.md
            contents: common/*.ipynb
          - section: Regression
            href: regression/index.md
            contents: regression/*.ipynb
          - section: Equations
            href: dynamics/index.md
            contents:
              - section: Terms and results
                contents: dynamics/model/*.ipynb
              - section: Reading and writing
                contents: dynamics/io/*.ipynb
              - section: Data
                contents: dynamics/data/*.ipynb
              - section: Solving
                contents: dynamics/solve/*.ipynb
              - section: Forms
                contents: dynamics/forms/*.ipynb
              - section: Fitting
                contents: dynamics/fit/**/*.ipynb
              - auto: dynamics/*.ipynb
          - section: Maps
            href: embedding/index.md
            contents: embedding/*.ipynb
          - section: Data sets
            href: datasets/index.md
            contents: datasets/*.ipynb
          - section: Plots
            href: plot/index.md
            contents: plot/*.ipynb
          - section: Explorers
            href: explore/index.md
            contents: explore/*.ipynb
          - section: The command
            href: cli/index.md
            contents: cli/*.ipynb
