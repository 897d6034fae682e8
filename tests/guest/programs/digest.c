/*
 * digest DRIVER...
 *
 * Has the kernel hash zeros: sha512-generic keeps a stock module busy, and sha256-generic the kernel itself.
 */
#include <err.h>
#include <linux/if_alg.h>
#include <stdio.h>
#include <sys/socket.h>

static void digest(const char *driver)
{
	static char zeros[1 << 16];
	struct sockaddr_alg address = {.salg_family = AF_ALG, .salg_type = "hash"};
	int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0), hash;

	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s", driver);
	if (bind(algorithm, (struct sockaddr *)&address, sizeof(address)) || (hash = accept(algorithm, NULL, NULL)) < 0)
		err(1, "%s", driver);
	for (int i = 0; i < 32; i++)
		if (send(hash, zeros, sizeof(zeros), MSG_MORE) < 0)
			err(1, "send");
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		digest(argv[i]);
	return 0;
}
