/* Loads, runs and unloads each build of plugin.c that is named, and prints where it was. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void *mid = library ? dlsym(library, "mid") : NULL;

		if (!mid)
			return 1;
		printf("%p\n", mid);
		((void (*)(long))mid)(50);
		dlclose(library);
	}
	return 0;
}
