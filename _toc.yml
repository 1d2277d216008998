format: jb-book
root: book/index
parts:
  - caption: Try it
    chapters:
      - file: book/playground
  - caption: Shapes and copies
    chapters:
      - file: notebooks/tile
      - file: notebooks/reshape
      - file: notebooks/transpose
      - file: notebooks/expand
      - file: notebooks/repeat_interleave
      - file: notebooks/views
  - caption: Cutting, joining and turning
    chapters:
      - file: notebooks/concat
      - file: notebooks/slice
      - file: notebooks/pad
      - file: notebooks/flip
      - file: notebooks/roll
      - file: notebooks/tril
      - file: notebooks/unfold
  - caption: Picking and placing
    chapters:
      - file: notebooks/gather
      - file: notebooks/gather_nd
      - file: notebooks/take_along_axis
      - file: notebooks/put_along_axis
      - file: notebooks/scatter
      - file: notebooks/where
      - file: notebooks/indexing
  - caption: Making tensors
    chapters:
      - file: notebooks/eye
      - file: notebooks/ones_like
      - file: notebooks/full
  - caption: Ids and tables
    chapters:
      - file: notebooks/one_hot
      - file: notebooks/embedding
      - file: notebooks/split_ids
      - file: notebooks/selected_rows
  - caption: Side by side
    chapters:
      - file: notebooks/lookalikes
      - file: notebooks/pairs
  - caption: Layers
    chapters:
      - file: notebooks/bias
      - file: notebooks/matmul
      - file: notebooks/max
      - file: notebooks/softmax
      - file: notebooks/layer_norm
      - file: notebooks/convolution
      - file: notebooks/attention
  - caption: In real models
    chapters:
      - file: notebooks/same_padding
      - file: notebooks/pixel_shuffle
      - file: notebooks/rotary
      - file: notebooks/kv_cache
      - file: notebooks/experts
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
      - file: notebooks/check_a_port
      - file: notebooks/test_your_own_kernel
  - caption: Porting
    chapters:
      - file: book/names
      - file: book/translation
      - file: book/support
      - file: book/differences
  - caption: Reference
    chapters:
      - file: book/install
      - file: book/glossary
      - file: book/api
        sections:
          - file: book/api/tensors
          - file: book/api/shapes
          - file: book/api/cutting
          - file: book/api/picking
          - file: book/api/making
          - file: book/api/ids
          - file: book/api/arithmetic
          - file: book/api/bits
          - file: book/api/pictures
          - file: book/api/checks
          - file: book/api/static
          - file: book/api/teaching
      - file: book/limits
      - file: book/which-check
      - file: book/port-checker
      - file: book/gradient-checker
      - file: book/kernel-checker
      - file: book/c-kernel
      - file: book/speed
      - file: book/contributing
