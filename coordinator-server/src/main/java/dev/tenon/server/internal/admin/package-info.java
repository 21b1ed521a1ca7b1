/** The port that operators use: its HTTP API, the console, health checks and metrics. */
@NullMarked
package dev.tenon.server.internal.admin;

import org.jspecify.annotations.NullMarked;
