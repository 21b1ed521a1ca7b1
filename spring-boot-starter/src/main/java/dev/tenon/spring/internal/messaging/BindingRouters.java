package dev.tenon.spring.internal.messaging;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * The twins of one binder's bindings. Bindings with equal settings share a twin, so that a dynamic destination costs
 * nothing and keeps its order when Stream binds it again.
 *
 * <p>Any twin of a resource may deliver any of its messages. So bindings share the binder's resource unless they reach
 * the broker differently, and each resource has a twin from the start-up on.
 */
final class BindingRouters<T extends BrokerPostProcessor.SendRouter> {
    /** Stands for the bindings that have no settings of their own. */
    static final String ANY_BINDING = "tenon";

    private static final int MAX_TWINS = 100;

    private record Key(String resource, Map<String, ?> settings) {}

    private final BrokerPostProcessor broker;
    private final String binder;
    private final Predicate<String> affectsDelivery;
    private final Map<String, Map<String, ?>> deliverySettings = new HashMap<>();
    private final Map<Key, T> made = new HashMap<>();

    /** @param affectsDelivery picks the settings that decide where and whether a prepared message can be published */
    BindingRouters(BrokerPostProcessor broker, String binder, Predicate<String> affectsDelivery) {
        this.broker = broker;
        this.binder = binder;
        this.affectsDelivery = affectsDelivery;
    }

    /**
     * Makes a twin if the binding needs a resource of its own. Declare {@link #ANY_BINDING} first.
     *
     * @param maker takes the resource's name
     */
    synchronized void declare(String binding, Map<String, ?> settings, Function<String, T> maker) {
        Map<String, ?> delivery = deliveryPart(settings);
        if (!delivery.equals(deliverySettings.get(ANY_BINDING))) {
            deliverySettings.put(binding, delivery);
            add(new Key(resourceOf(binding), settings), maker);
        }
    }

    synchronized T routerFor(String binding, Map<String, ?> settings, Function<String, T> maker)
            throws UncoveredBindingException {
        Map<String, ?> delivery = deliveryPart(settings);
        String owner = delivery.equals(deliverySettings.get(binding)) ? binding : ANY_BINDING;
        if (!delivery.equals(deliverySettings.get(owner))) {
            throw new UncoveredBindingException("Its address, credentials or size limit are not known at start-up, so"
                    + " nothing would deliver its messages after a restart. Declare the binding and these settings in"
                    + " the application's properties.");
        }
        Key key = new Key(resourceOf(owner), settings);
        T twin = made.get(key);
        if (twin != null) {
            return twin;
        }
        if (made.size() >= MAX_TWINS) {
            throw new UncoveredBindingException("The bindings of its binder already have " + MAX_TWINS
                    + " different producer settings. Give dynamic destinations the same settings, and name their"
                    + " serializers by class.");
        }
        return add(key, maker);
    }

    private T add(Key key, Function<String, T> maker) {
        T twin = maker.apply(key.resource());
        broker.add(twin);
        made.put(key, twin);
        return twin;
    }

    private String resourceOf(String binding) {
        return broker.resourceOfBinder(binding.equals(ANY_BINDING) ? binder : binder + "." + binding);
    }

    private Map<String, ?> deliveryPart(Map<String, ?> settings) {
        return settings.entrySet().stream()
                .filter(setting -> setting.getValue() != null && affectsDelivery.test(setting.getKey()))
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    }
}
