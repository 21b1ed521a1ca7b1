/** What operators see. These records are the admin API's JSON, so their components' names are public for good. */
@NullMarked
package dev.tenon.server.internal.admin.view;

import org.jspecify.annotations.NullMarked;
