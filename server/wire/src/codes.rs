use crate::codec::coded_enum;

coded_enum! {
    /// The operations that a client can ask for.
    pub enum OpCode {
        Create = 1,
        Delete = 2,
        Exists = 3,
        GetData = 4,
        SetData = 5,
        GetAcl = 6,
        SetAcl = 7,
        GetChildren = 8,
        Sync = 9,
        Ping = 11,
        GetChildren2 = 12,
        /// Only inside a multi.
        Check = 13,
        Multi = 14,
        Create2 = 15,
        Reconfig = 16,
        CheckWatches = 17,
        RemoveWatches = 18,
        CreateContainer = 19,
        CreateTtl = 21,
        MultiRead = 22,
        Auth = 100,
        SetWatches = 101,
        Sasl = 102,
        GetEphemerals = 103,
        GetAllChildrenNumber = 104,
        SetWatches2 = 105,
        AddWatch = 106,
        WhoAmI = 107,
        CloseSession = -11,
    }
}

coded_enum! {
    /// The failures that a server can report.
    #[derive(thiserror::Error)]
    pub enum ErrorCode {
        #[error("the server failed")]
        SystemError = -1,
        #[error("an earlier operation of the multi failed")]
        RuntimeInconsistency = -2,
        #[error("the server's data is inconsistent")]
        DataInconsistency = -3,
        #[error("the connection was lost")]
        ConnectionLoss = -4,
        #[error("the request or its reply could not be encoded")]
        MarshallingError = -5,
        #[error("the server does not offer this operation")]
        Unimplemented = -6,
        #[error("the operation timed out")]
        OperationTimeout = -7,
        #[error("the arguments are not valid")]
        BadArguments = -8,
        #[error("the session is unknown")]
        UnknownSession = -12,
        #[error("no quorum of the new members is in sync")]
        NewConfigNoQuorum = -13,
        #[error("another change of members is in progress")]
        ReconfigInProgress = -14,
        #[error("the API was misused")]
        ApiError = -100,
        #[error("the znode does not exist")]
        NoNode = -101,
        #[error("the ACL does not allow it")]
        NoAuth = -102,
        #[error("the version does not match")]
        BadVersion = -103,
        #[error("an ephemeral znode cannot have children")]
        NoChildrenForEphemerals = -108,
        #[error("the znode exists already")]
        NodeExists = -110,
        #[error("the znode has children")]
        NotEmpty = -111,
        #[error("the session has expired")]
        SessionExpired = -112,
        #[error("the ACL is not valid")]
        InvalidAcl = -114,
        #[error("authentication failed")]
        AuthFailed = -115,
        #[error("the session has moved to another connection")]
        SessionMoved = -118,
        #[error("the server is in read-only mode")]
        NotReadOnly = -119,
        #[error("a local session cannot own an ephemeral znode")]
        EphemeralOnLocalSession = -120,
        #[error("there is no such watch")]
        NoWatcher = -121,
        #[error("reconfig is disabled")]
        ReconfigDisabled = -123,
        #[error("the server requires authentication")]
        SessionClosedRequireAuth = -124,
        #[error("the quota is exceeded")]
        QuotaExceeded = -125,
        #[error("the server is overloaded")]
        ThrottledOp = -127,
    }
}
