// A shared library's global releases its objects during exit.
extern "C" void fill_global_cache();

int main() { fill_global_cache(); }
