/** Answers operators' questions from the core's state, which it can only read. */
@NullMarked
package dev.tenon.server.internal.admin.inspect;

import org.jspecify.annotations.NullMarked;
