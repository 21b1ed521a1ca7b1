package dev.tenon.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a singleton bean's method the try of a branch of the current global transaction. After the decision, the
 * confirm or the cancel is called with a copy of its arguments, on any instance of the application.
 *
 * <p>Each of the three runs outside the global transaction, in a new local one that also holds the branch's fence row.
 * That is the primary transaction manager's, or the one that a {@code @Transactional} on the try names. Inject a
 * {@link dev.tenon.tcc.TccBranch} to learn the running step's key. As with {@code @Transactional}, a call from within
 * the same bean does not pass through it.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface Tcc {
    /** A method of this bean with the same parameter types. It is called directly, not through the bean's proxy. */
    String confirm();

    /** Like {@link #confirm}. */
    String cancel();

    /** Stored with each unfinished branch. By default {@code bean.method}; set the old name when you rename either. */
    String name() default "";

    /** As {@link dev.tenon.tcc.TccAction.Builder#external}. */
    boolean external() default false;

    /** The resource name, which may hold placeholders. By default the application's name and {@code -tcc}. */
    String resource() default "";
}
