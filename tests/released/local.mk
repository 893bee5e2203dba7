EXTRA_DIST += tests/released
