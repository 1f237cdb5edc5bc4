/*
 * Preloaded into a relay, this stands in for DNS. A name under .test has the address that is in the
 * file of that name in $RESOLVER_DIRECTORY, and its lookup stalls until there is such a file. Each
 * lookup adds a line to the file "lookups" there.
 */
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *open_file(const char *name, const char *mode)
{
    char path[4096];

    snprintf(path, sizeof path, "%s/%s", getenv("RESOLVER_DIRECTORY"), name);
    return fopen(path, mode);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved names */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    auto real = (typeof(&getaddrinfo))dlsym(RTLD_NEXT, "getaddrinfo");
    char address[64];

    if (name == nullptr || strstr(name, ".test") == nullptr)
        return real(name, service, hints, found);

    FILE *file = open_file("lookups", "a");
    fprintf(file, "%s\n", name);
    fclose(file);
    while ((file = open_file(name, "r")) == nullptr)
        usleep(10000);
    name = fgets(address, sizeof address, file);
    fclose(file);
    return name != nullptr ? real(name, service, hints, found) : EAI_NONAME;
}
