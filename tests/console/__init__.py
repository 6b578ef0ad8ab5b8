"""A package, so that the browser's fixture ends with this folder's tests."""
