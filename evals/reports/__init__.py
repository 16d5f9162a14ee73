"""How a run is shown: as tables, as one HTML file, and as JUnit XML."""
