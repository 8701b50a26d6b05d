"""The measurements. Modules that both sides share import only NumPy."""
