/* Something to profile: two ways to count the primes below a limit. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { LIMIT = 6000000 };

static bool composite[LIMIT];

__attribute__((noinline)) static bool is_prime(unsigned number)
{
	for (unsigned divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

__attribute__((noinline)) static unsigned count_by_division(void)
{
	unsigned count = 0;

	for (unsigned number = 2; number < LIMIT; number++)
		count += is_prime(number);
	return count;
}

__attribute__((noinline)) static unsigned count_by_sieve(void)
{
	unsigned count = 0;

	memset(composite, 0, sizeof(composite));
	for (unsigned number = 2; number < LIMIT; number++) {
		if (composite[number])
			continue;
		count++;
		for (unsigned multiple = 2 * number; multiple < LIMIT; multiple += number)
			composite[multiple] = true;
	}
	return count;
}

int main(void)
{
	unsigned sieved = 0;

	for (int round = 0; round < 10; round++)
		sieved = count_by_sieve();
	printf("%u primes by division, %u by the sieve\n", count_by_division(), sieved);
	return 0;
}
