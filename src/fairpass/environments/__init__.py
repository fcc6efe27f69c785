"""What a project's tests run in: `inference` completes a recipe, and `build` makes it, layer by layer."""
