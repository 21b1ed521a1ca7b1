package dev.tenon.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a method's local work respect global row locks, without a global transaction. If it has read a write that
 * rolls back, it commits nothing more, and throws {@code RolledBackException}.
 *
 * @see dev.tenon.client.Tenon#callWithGlobalLock
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE})
public @interface GlobalLock {}
