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
  - caption: Checking gradients
    chapters:
      - file: notebooks/finite_differences
      - file: notebooks/finding_the_wrong_entry
      - file: notebooks/higher_orders
  - caption: Your own code
    chapters:
      - file: notebooks/draw_any_function
      - file: notebooks/test_your_own_kernel
  - caption: Porting
    chapters:
      - file: book/translation
      - file: book/support
      - file: book/differences
  - caption: Reference
    chapters:
      - file: book/api
      - file: book/limits
      - file: book/gradient-checker
      - file: book/kernel-checker
      - file: book/c-kernel
      - file: book/contributing
