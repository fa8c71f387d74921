/* The public header, from C and in a program that is not position-independent. */
#include <level_zero/ze_api.h>
#include <stdio.h>
#include <zeleak/zeleak.h>

int main(void) {
  const ze_context_desc_t description = {ZE_STRUCTURE_TYPE_CONTEXT_DESC, NULL, 0};
  ze_driver_handle_t driver = NULL;
  ze_context_handle_t contexts[3];
  uint32_t one = 1;
  const zeleak_mark_t start = zeleak_mark();
  printf("active %d, live %zu\n", zeleak_active(), zeleak_live_since(start));
  zeInit(0);
  zeDriverGet(&one, &driver);
  zeContextCreate(driver, &description, &contexts[0]);

  const zeleak_mark_t mark = zeleak_mark();
  zeContextCreate(driver, &description, &contexts[1]); /* @since_mark */
  zeContextCreate(driver, &description, &contexts[2]);
  zeleak_set_name(contexts[1], "scratch");
  zeleak_ignore(contexts[2]);
  printf("live %zu of %zu\n", zeleak_live_since(mark), zeleak_live_since(start));
  printf("reported %zu\n", zeleak_report_since(mark));
  for (int i = 0; i < 3; ++i) zeContextDestroy(contexts[i]);
  printf("live %zu\n", zeleak_live_since(start));
  return 0;
}
