"""`warpwise sweep`: many runs from one file, and one table. See docs/sweep.md.

document, settings, definition   read the file
points                           lists its runs
content, programs, machines      say what each run depends on, and `planning` makes that its key
store, execution                 keep runs, and do one
pools, cluster, slurm            do many
figures, table                   make the CSV
plots, charts, drawing           read, arrange and draw the plots
session, command                 put it together
"""
