/** Runs an action's steps behind its fence row. Not for applications: it may change in any release. */
@NullMarked
package dev.tenon.tcc.internal;

import org.jspecify.annotations.NullMarked;
