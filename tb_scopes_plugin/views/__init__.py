"""The scope tree, and the JSON that the routes and the command both serve."""
