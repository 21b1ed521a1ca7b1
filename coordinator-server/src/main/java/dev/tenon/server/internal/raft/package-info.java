/** Carries commands through the Raft log to the core, in batches. */
@NullMarked
package dev.tenon.server.internal.raft;

import org.jspecify.annotations.NullMarked;
