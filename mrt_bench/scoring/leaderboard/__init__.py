"""Results as JSON entries in a folder, and the page built from them."""
