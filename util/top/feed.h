/*
 * A profile that follows a stream: our own recorder's, in a child process, or one on standard input. A thread reads
 * it. That thread and the one that started the feed take turns: the latter has everything to itself, except inside
 * feed_wait().
 */
#pragma once

#include "profile/profile.h"
#include "record/recorder.h"

struct feed_options {
	struct record_options record; /* unless the replay has an input */
	struct replay_options replay;
	struct profile_options profile;
	u64 delay; /* seconds */
	bool zeroes;
};

struct feed {
	const struct feed_options *options;
	struct profile profile;
	struct tally incoming; /* since the last refresh */
	u64 incoming_samples, incoming_in_kernel;
	pid_t recorder;
	pthread_t reader;
	pthread_mutex_t turn;
	int stop_event, end_event;
	bool reading, stopped;
	u64 interval, refreshed_at, due_at; /* monotonic nanoseconds */
	double rate, kernel_percent;
	bool frozen, zeroes;
	bool finished; /* the profile has the last of the stream */
	bool settled;  /* one more refresh has been due since, by when the writer has had its last word */
};

/* Call feed_finish() even after a failure. */
int feed_start(struct feed *feed, const struct feed_options *options);
/* Waits until `fd` can be read, or a signal comes; or returns true because a refresh is due. */
bool feed_wait(struct feed *feed, int fd);
/* Lets the profile's counts fade, and adds the new ones. What pointed into the profile is no longer valid. */
void feed_refresh(struct feed *feed);
/* While it is frozen, in the place of a refresh. */
void feed_skip(struct feed *feed);
/* Why nothing more will come. */
const char *feed_ending(const struct feed *feed);
int feed_finish(struct feed *feed);
