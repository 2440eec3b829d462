"""What every part of the recorder needs, to work in a program without disturbing it."""
