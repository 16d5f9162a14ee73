"""The values that cross a boundary. The API sends them and the client returns them."""
