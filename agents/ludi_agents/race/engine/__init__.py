"""The compiled search behind `expert`: alpha-beta on a learned value and solved pawn races."""
