/** Counts what the coordinator does, for Prometheus and for the console's charts. */
@NullMarked
package dev.tenon.server.internal.admin.metrics;

import org.jspecify.annotations.NullMarked;
