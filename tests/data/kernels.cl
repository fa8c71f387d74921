// The modules of the native test programs, for drivers that compile.
#ifdef WHOLE
kernel void scale(global int* numbers, int factor) { numbers[get_global_id(0)] *= factor; }
kernel void k(void) {}
kernel void on_first(void) {}
kernel void on_second(void) {}
kernel void reads_image(read_only image2d_t image) {}
#endif

#ifdef IMPORTS
int tripled(int number);
kernel void triple(global int* numbers) { numbers[get_global_id(0)] = tripled(numbers[get_global_id(0)]); }
#endif

#ifdef EXPORTS
int tripled(int number) { return 3 * number; }
#endif
