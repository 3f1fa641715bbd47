# cmake -DOUTPUT=FILE -DROOT=FOLDER -DFILES=NAME;... -P Embed.cmake writes each
# file's name and text as a C++ initialiser. ccache cannot follow #embed.
set(code "")
foreach(name ${FILES})
  file(READ ${ROOT}/${name} text)
  string(APPEND code "{\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${code}")
