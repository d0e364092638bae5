/* Makes a communicator of one rank with the NCCL named on the command line, which is when NCCL picks its network. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0); /* keeps the log if NCCL crashes */
    void *nccl = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (nccl == NULL) {
        fprintf(stderr, "%s\n", argc == 2 ? dlerror() : "usage: communicator LIBNCCL");
        return 2;
    }
    int (*init)(void **, int, const int *) = dlsym(nccl, "ncclCommInitAll");
    int (*destroy)(void *) = dlsym(nccl, "ncclCommDestroy");
    void *communicator;
    return init(&communicator, 1, NULL) != 0 || destroy(communicator) != 0;
}
