"""Problems to learn in."""
