# Binary images of a two-link arm, drawn from split_seed. A tenth of them validate and a tenth test.
# data.validation takes the place of the first of those tenths.
name: robot_arm
rows: 23968
size: 100  # pixels a side; the arm scales with it
