# As few as Ho and Ermon used.
episodes: 4
