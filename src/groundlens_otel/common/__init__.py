"""Small tools that every package uses. They import nothing of the project."""
