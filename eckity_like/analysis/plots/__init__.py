"""Pictures of runs, fronts, programs, classifiers and tours, drawn with matplotlib."""
