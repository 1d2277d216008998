format: jb-book
root: book/index
parts:
  - caption: The operators
    chapters:
      - file: notebooks/tile
      - file: notebooks/eye
      - file: notebooks/ones_like
      - file: notebooks/full
      - file: notebooks/split_ids
      - file: notebooks/selected_rows
  - caption: Under the hood
    chapters:
      - file: notebooks/how_backward_works
      - file: notebooks/static_programs
      - file: notebooks/low_precision
  - caption: Your own code
    chapters:
      - file: notebooks/draw_any_function
  - caption: Reference
    chapters:
      - file: book/api
      - file: book/limits
      - file: book/contributing
