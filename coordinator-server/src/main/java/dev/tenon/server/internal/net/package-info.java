/** Clients' connections. */
@NullMarked
package dev.tenon.server.internal.net;

import org.jspecify.annotations.NullMarked;
