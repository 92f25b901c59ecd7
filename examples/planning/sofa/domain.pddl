; Movers carry furniture from room to room. What is heavy costs more, and what is wide needs a wide door.
(define (domain sofa)
  (:requirements :adl :action-costs)
  (:types room piece)
  (:predicates (movers-in ?r - room) (in ?p - piece ?r - room) (door ?a ?b - room) (wide-door ?a ?b - room)
               (wide ?p - piece))
  (:functions (weight ?p - piece) (total-cost))

  (:action walk
    :parameters (?from ?to - room)
    :precondition (and (movers-in ?from) (or (door ?from ?to) (door ?to ?from)))
    :effect (and (not (movers-in ?from)) (movers-in ?to) (increase (total-cost) 1)))

  (:action carry
    :parameters (?p - piece ?from ?to - room)
    :precondition (and (movers-in ?from) (in ?p ?from) (or (door ?from ?to) (door ?to ?from))
                       (imply (wide ?p) (or (wide-door ?from ?to) (wide-door ?to ?from))))
    :effect (and (not (movers-in ?from)) (movers-in ?to) (not (in ?p ?from)) (in ?p ?to)
                 (increase (total-cost) (weight ?p)))))
