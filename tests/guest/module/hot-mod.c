/* A module with busy loops in three code sections. Writing N bytes to /proc/spin runs the Nth of them. */
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/proc_fs.h>

#define KEEP __attribute__((noipa))

/* A macro, so that the whole loop has the line of its use. */
#define SPIN()                                                       \
	for (volatile int turn = 0; turn < 2000000; turn = turn + 1) \
	barrier()

static bool spin_at_load;
module_param(spin_at_load, bool, 0);

static volatile ktime_t last_spin;

static KEEP void hot_note(ktime_t time)
{
	last_spin = time;
}

static KEEP int hot_text(void)
{
	SPIN(); /* the loop of hot_text */
	hot_note(ktime_get());
	return 1;
}

static KEEP __section(".text.unlikely") int hot_unlikely(void)
{
	SPIN(); /* the loop of hot_unlikely */
	hot_note(ktime_get());
	return 2;
}

static KEEP __section(".text.own") int hot_own(void)
{
	SPIN(); /* the loop of hot_own */
	hot_note(ktime_get());
	return 3;
}

static __always_inline void hot_helper(void)
{
	SPIN(); /* the loop of hot_helper */
}

static KEEP __section(".text.own") int hot_inliner(void)
{
	hot_helper(); /* the call of hot_helper */
	hot_note(ktime_get());
	return 4;
}

static ssize_t hot_write(struct file *file, const char __user *bytes, size_t count, loff_t *offset)
{
	ssize_t done = count;

	if (count == 1)
		done = hot_text();
	else if (count == 2)
		done = hot_unlikely();
	else if (count == 3)
		done = hot_own();
	else if (count == 4)
		done = hot_inliner();
	else
		SPIN();
	return done;
}

static const struct proc_ops operations = {.proc_write = hot_write};

static int __init hot_init(void)
{
	if (spin_at_load)
		SPIN();
	return proc_create("spin", 0222, NULL, &operations) ? 0 : -ENOMEM;
}

static void __exit hot_exit(void)
{
	remove_proc_entry("spin", NULL);
}

module_init(hot_init);
module_exit(hot_exit);
MODULE_DESCRIPTION("Busy loops for perf's tests");
MODULE_LICENSE("GPL");
