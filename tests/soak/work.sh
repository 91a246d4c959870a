# Every workload of the soak. It tells one journal what it was given and how long it lived.
say() {
    now=$(date +%s.%N) && echo "$now $RUNRIG_RUN $RUNRIG_ATTEMPT $RUNRIG_RANK $$ $*" >>"$SOAK_JOURNAL"
}
end() {
    trap '' TERM
    say end "status=$1"
    exit "$1"
}
until say start "size=$SOAK_SIZE" "project=$SOAK_PROJECT" "node=$RUNRIG_NODE" "cards=$RUNRIG_CARDS" \
    "cpus=$RUNRIG_CPUS" "memory=$RUNRIG_MEMORY_MIB" "sweep=$RUNRIG_ARRAY" "job=$RUNRIG_JOB" \
    "cause=${RUNRIG_OBJECT_KEY:-${RUNRIG_TIME:-$RUNRIG_COMMIT}}"; do :; done
if [ "$SOAK_DEAF" ]; then trap '' TERM; else trap 'end 143' TERM; fi
if [ "$SOAK_NEEDS" ]; then
    set -- "$RUNRIG_INPUT/$SOAK_NEEDS"/*
    [ -e "$1" ] || end 4
fi
left=$SOAK_BEATS
while [ "$left" -gt 0 ]; do
    sleep 0.5 || :
    say beat || :
    left=$((left - 1))
done
if [ "$SOAK_WRITES" ]; then
    echo "$RUNRIG_RUN" >"$RUNRIG_OUTPUT/$RUNRIG_ATTEMPT-$RUNRIG_RANK" || end 5
    say wrote || :
fi
[ "$RUNRIG_ATTEMPT" -gt "$SOAK_FAILS" ] || [ "$RUNRIG_RANK" != 0 ] || end 3
end 0
