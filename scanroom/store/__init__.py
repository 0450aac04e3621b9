"""Tables, migrations, the job ledger and artifact folders.

Store functions take a `Session` first and leave the commit to their caller.

    database = Database.open(settings)
    with database.write() as session:
        actions.retry(session, session.get_one(Scan, 7))

`database`    the engine, transactions, row locks and the database's clock
`tables`      one module per area
`intake`      what the watcher found
`ledger`      the only module that changes a job's state
`actions`     what a person can ask of a slide: retry, cancel, regrade and so on
`status`      every slide's state, without the ORM
`artifacts`   the folders that stages write into
`heartbeats`  which roles are alive
"""
