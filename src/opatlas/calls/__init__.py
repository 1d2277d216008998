"""Calling a user's function, for the checks and the pictures alike.

A `subject` finds the arrays in a `tree` of arguments, and hands them over in some of the `layouts`,
through the adapter of their `library`. All the `state` that the function can `reach` is put back
afterwards, by `undo`.
"""
