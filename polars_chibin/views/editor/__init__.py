"""The notebook editor. Python makes every edit; the page only draws and asks."""
