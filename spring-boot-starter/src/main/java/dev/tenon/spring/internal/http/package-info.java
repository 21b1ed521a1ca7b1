/** Carries the xid in and out over HTTP. */
@NullMarked
package dev.tenon.spring.internal.http;

import org.jspecify.annotations.NullMarked;
