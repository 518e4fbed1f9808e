# Makes the archive OUTPUT of OBJECT, in which only the names that start with PREFIX stay global. A
# program that links it can then have its own versions of the libraries inside. Run it with cmake -P,
# and with NM, OBJCOPY and AR.

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# objcopy cannot make a "unique" symbol local, such as a static of an inline function, until it is weak.
execute_process(COMMAND ${NM} --defined-only --extern-only ${OBJECT}
  OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " u [^\n]+" unique "${table}")
list(TRANSFORM unique REPLACE " u " "--weaken-symbol=")
run(${OBJCOPY} ${unique} ${OBJECT})

# Its static objects are made before the program's, whose constructors may launch kernels.
run(${OBJCOPY} --wildcard --keep-global-symbol=${PREFIX}* --strip-unneeded
  --rename-section .init_array=.init_array.00101 ${OBJECT})
file(REMOVE ${OUTPUT}.new)
run(${AR} rcs ${OUTPUT}.new ${OBJECT})
file(RENAME ${OUTPUT}.new ${OUTPUT})
