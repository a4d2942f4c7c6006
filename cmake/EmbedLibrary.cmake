# Writes the C++ file OUTPUT, which holds the text of each of FILES from stdlib/.
set(entries "")
foreach(path IN LISTS FILES)
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(APPEND entries "{\"stdlib/${name}\", R\"nnp(${text})nnp\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"runtime/language/evaluate/library.h\"
std::span<const nnp::language::EmbeddedFile> nnp::language::embedded_library() {
static const std::vector<EmbeddedFile> files{
${entries}};
return files;
}
")
